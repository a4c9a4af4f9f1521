"""The ways to handle a message: an answer, a task, a procedure, an inquiry or a standing order.

Each is a module with a class that fits `Plan` in `protocol.py`, as `answer.py` does.
The words that are sent to the model are in `answer_prompt.py` and `task_prompt.py`.
"""
