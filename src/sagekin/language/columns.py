"""What people call the columns of a table of notes, and how they leave a date blank."""

# What people call each field, best name first.
COLUMNS = {
    "text": ("text", "message", "content", "body", "note", "notes", "entry", "comment"),
    "speaker": ("speaker", "author", "sender", "from", "author_name", "sender_name"),
    "time": (
        *("timestamp", "datetime", "date_time", "date", "time", "created_at", "created", "when"),
        *("created_time", "ts"),
    ),
    "thread": ("thread", "thread_id", "conversation", "conversation_id"),
    "id": ("id", "ref"),
}
NO_DATE = {"", "-", "–", "—", "?", "n/a", "#n/a", "na", "nan", "nat", "null", "none", "unknown"}
