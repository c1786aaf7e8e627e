"""Recording a crash, and explaining it or any other failure from the record or from a log."""
