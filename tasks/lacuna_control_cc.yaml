include: template.yml
task: lacuna_control_cc
dataset_kwargs: {lacuna_split: control, lacuna_structure: cc}
metric_list: [{metric: acc, aggregation: mean, higher_is_better: null}]
