"""The ways to handle a message, such as an answer, a task, a procedure or a standing order.

Each is a module with a class that fits `Plan` in `protocol.py`, as `answer.py` does. The words that
are sent to the model are in `answer_prompt.py`, `task_prompt.py` and the guides.
"""
