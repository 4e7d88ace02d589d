include: template.yml
task: lacuna_control_ll
dataset_kwargs: {lacuna_split: control, lacuna_structure: ll}
metric_list: [{metric: acc, aggregation: mean, higher_is_better: null}]
