include: template.yml
task: lacuna_bystander_mp
dataset_kwargs: {lacuna_split: bystander, lacuna_structure: mp}
