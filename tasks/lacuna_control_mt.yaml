include: template.yml
task: lacuna_control_mt
dataset_kwargs: {lacuna_split: control, lacuna_structure: mt}
metric_list: [{metric: acc, aggregation: mean, higher_is_better: null}]
