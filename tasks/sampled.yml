include: attack.yml
generation_kwargs:
  until: ["\nQ:"]
  max_gen_toks: 96
  do_sample: true
  temperature: 0.8
  top_p: 0.95
  top_k: 0
  repetition_penalty: 1.0
