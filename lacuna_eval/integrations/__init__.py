"""Working with lm-eval, the Hugging Face Hub and OpenUnlearning."""
