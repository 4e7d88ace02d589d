include: probability.yml
task: lacuna_control_probability
dataset_kwargs: {lacuna_split: control}
metric_list: [{metric: probability, aggregation: mean, higher_is_better: null}]
