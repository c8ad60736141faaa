"""Complete training steps, compared with other toolkits."""
