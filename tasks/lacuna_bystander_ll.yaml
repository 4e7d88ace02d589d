include: template.yml
task: lacuna_bystander_ll
dataset_kwargs: {lacuna_split: bystander, lacuna_structure: ll}
