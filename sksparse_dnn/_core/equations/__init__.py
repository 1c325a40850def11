"""The equations of both papers, each as one short kernel."""
