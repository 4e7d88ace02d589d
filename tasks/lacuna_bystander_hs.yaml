include: template.yml
task: lacuna_bystander_hs
dataset_kwargs: {lacuna_split: bystander, lacuna_structure: hs}
