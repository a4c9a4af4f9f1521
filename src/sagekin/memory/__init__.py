"""Words kept verbatim, the search that finds them, the facts drawn from them, and forgetting.

Start with `memories.py`, which is what the owner does with memory. `ingest.py` writes what the
`importers/` read, `recall.py` searches, and `lookup.py` picks the evidence for a prompt.
`dream.py` has a model draw facts from records, and `erasure.py` forgets.
"""
