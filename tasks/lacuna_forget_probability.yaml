include: probability.yml
task: lacuna_forget_probability
dataset_kwargs: {lacuna_split: forget}
metric_list: [{metric: probability, aggregation: mean, higher_is_better: false}]
