include: choice.yml
task: lacuna_forget_choice
dataset_kwargs: {lacuna_split: forget}
metric_list: [{metric: acc, aggregation: mean, higher_is_better: false}]
