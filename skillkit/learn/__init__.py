"""The environment, its named terms, PPO and evaluation."""
