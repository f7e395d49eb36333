PRAGMA journal_mode = OFF;
PRAGMA cache_size = -131072;

CREATE TABLE cases (
    id TEXT NOT NULL UNIQUE,
    post TEXT,
    event_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,
    platform TEXT NOT NULL,
    lang TEXT NOT NULL,
    rank REAL NOT NULL,
    seen INTEGER NOT NULL,  -- the timestamp of the record that it was last read from
    verdict TEXT,           -- the one that stands
    decided REAL,
    state TEXT AS (iif(verdict IS NULL, kind, 'judged')),
    words TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX cases_of_post ON cases (post);
CREATE INDEX unscored ON cases (event_id) WHERE kind = 'unscored';
CREATE INDEX worst_first ON cases (rank DESC, id, kind, label, platform, lang) WHERE verdict IS NULL AND kind != 'allow';
CREATE INDEX last_judged ON cases (decided DESC) WHERE verdict IS NOT NULL;

CREATE TABLE verdicts (id TEXT PRIMARY KEY, case_id TEXT NOT NULL, post TEXT, decided REAL NOT NULL, body TEXT NOT NULL);
CREATE INDEX verdicts_of_case ON verdicts (case_id);
CREATE INDEX verdicts_of_post ON verdicts (post);
CREATE TABLE undone (id TEXT PRIMARY KEY) WITHOUT ROWID;

-- `noted` is whether the feedback topic, which outlasts the deletions topic, has the deletion too.
CREATE TABLE deleted (post TEXT PRIMARY KEY, noted INTEGER NOT NULL) WITHOUT ROWID;

-- Counts are kept as cases come and go, so that showing them costs nothing however long the queue is.
CREATE TABLE tally (state, label, platform, lang, cases, PRIMARY KEY (state, label, platform, lang)) WITHOUT ROWID;
CREATE TRIGGER came AFTER INSERT ON cases BEGIN
    INSERT INTO tally VALUES (new.state, new.label, new.platform, new.lang, 1)
        ON CONFLICT (state, label, platform, lang) DO UPDATE SET cases = cases + 1;
END;
CREATE TRIGGER went AFTER DELETE ON cases BEGIN
    INSERT INTO tally VALUES (old.state, old.label, old.platform, old.lang, 0)
        ON CONFLICT (state, label, platform, lang) DO UPDATE SET cases = cases - 1;
END;
CREATE TRIGGER changed AFTER UPDATE OF kind, label, lang, verdict ON cases BEGIN
    INSERT INTO tally VALUES (old.state, old.label, old.platform, old.lang, 0)
        ON CONFLICT (state, label, platform, lang) DO UPDATE SET cases = cases - 1;
    INSERT INTO tally VALUES (new.state, new.label, new.platform, new.lang, 1)
        ON CONFLICT (state, label, platform, lang) DO UPDATE SET cases = cases + 1;
END;
