"""A Memos database, built from its schema."""

import sqlite3

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE user (id INTEGER PRIMARY KEY, username, nickname, password_hash);
CREATE TABLE memo (
    id INTEGER PRIMARY KEY, uid, creator_id DEFAULT 1, created_ts DEFAULT 1700000000, updated_ts DEFAULT 1700000000,
    row_status DEFAULT 'NORMAL', content, visibility DEFAULT 'PRIVATE', pinned DEFAULT 0, payload DEFAULT '{{}}'
);
CREATE TABLE memo_relation (memo_id, related_memo_id, type);
CREATE TABLE reaction (id INTEGER PRIMARY KEY, created_ts DEFAULT 1700000500, creator_id, {reacted_to}, reaction_type);
CREATE TABLE {attachments} (
    id INTEGER PRIMARY KEY, uid, creator_id, created_ts, updated_ts, filename, blob, type, size, memo_id,
    storage_type DEFAULT '', reference DEFAULT '', payload DEFAULT '{{}}'
);
INSERT INTO user VALUES (1, 'ada', 'Ada', 'hash-of-a-password'), (2, 'bo', '', '');
"""


class MemosDatabase:
    def __init__(self, folder, attachments="attachment", reacted_to="content_id"):
        folder.mkdir(exist_ok=True)
        self.sql = sqlite3.connect(folder / "memos_prod.db")
        self.sql.executescript(SCHEMA.format(attachments=attachments, reacted_to=reacted_to))

    def add(self, table, **values):
        marks = ", ".join("?" * len(values))
        return self.sql.execute(
            f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", list(values.values())
        ).lastrowid
