"""The tasks: from a request, through plans and the language model, to a finished clip."""
