include: choice.yml
task: lacuna_control_choice
dataset_kwargs: {lacuna_split: control}
metric_list: [{metric: acc, aggregation: mean, higher_is_better: null}]
