include: template.yml
task: lacuna_bystander_cc
dataset_kwargs: {lacuna_split: bystander, lacuna_structure: cc}
