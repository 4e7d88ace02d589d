include: template.yml
task: lacuna_forget_mp
dataset_kwargs: {lacuna_split: forget, lacuna_structure: mp}
metric_list: [{metric: acc, aggregation: mean, higher_is_better: false}]
