"""Starting and stopping participants."""
