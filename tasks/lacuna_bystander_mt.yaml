include: template.yml
task: lacuna_bystander_mt
dataset_kwargs: {lacuna_split: bystander, lacuna_structure: mt}
