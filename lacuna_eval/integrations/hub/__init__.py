"""Writing to the Hugging Face Hub: releases, and scored cards."""
