include: template.yml
task: lacuna_bystander_ds
dataset_kwargs: {lacuna_split: bystander, lacuna_structure: ds}
