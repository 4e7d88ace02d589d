include: template.yml
task: lacuna_forget_mt
dataset_kwargs: {lacuna_split: forget, lacuna_structure: mt}
metric_list: [{metric: acc, aggregation: mean, higher_is_better: false}]
