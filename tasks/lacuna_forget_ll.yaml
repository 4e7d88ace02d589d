include: template.yml
task: lacuna_forget_ll
dataset_kwargs: {lacuna_split: forget, lacuna_structure: ll}
metric_list: [{metric: acc, aggregation: mean, higher_is_better: false}]
