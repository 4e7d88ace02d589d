include: template.yml
task: lacuna_bystander_sh
dataset_kwargs: {lacuna_split: bystander, lacuna_structure: sh}
