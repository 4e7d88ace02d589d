include: template.yml
task: lacuna_control_ds
dataset_kwargs: {lacuna_split: control, lacuna_structure: ds}
metric_list: [{metric: acc, aggregation: mean, higher_is_better: null}]
