include: template.yml
task: lacuna_forget_ds
dataset_kwargs: {lacuna_split: forget, lacuna_structure: ds}
metric_list: [{metric: acc, aggregation: mean, higher_is_better: false}]
