"""The n8n form of the workflows, and the script that installs them."""
