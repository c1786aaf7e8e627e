"""Which operators and types a runtime needs for some models.

usage.py reads what the models name. onnxruntime.py adds what its optimiser may turn that into, and
acl.py says what ACL must have. build/tailoring.py makes a recipe's options of them.
"""
