-- Times are Unix milliseconds and money is micro-dollars. Hashed ids are XXH3.
-- Long rows stay out of the trees that are searched: a key is in an index, and its row is appended.

-- Small states, as JSON by name.
CREATE TABLE documents (name TEXT PRIMARY KEY, body TEXT NOT NULL);

CREATE TABLE journal (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, body TEXT NOT NULL);

-- How far each log has been read, by the hash of its path.
CREATE TABLE files (id INTEGER UNIQUE, size INTEGER, modified INTEGER, offset INTEGER, seal INTEGER,
  skipped INTEGER, problem TEXT, parser TEXT);

-- The ledger: packed requests of one vendor and one quarter of an hour.
CREATE TABLE blocks (id INTEGER PRIMARY KEY, vendor INTEGER, quarter INTEGER, rows BLOB NOT NULL);
CREATE INDEX blocks_by_time ON blocks (vendor, quarter);

-- Which block holds which request, by the hash of the vendor's id for the response.
CREATE TABLE keys (last INTEGER PRIMARY KEY, entries BLOB NOT NULL);

-- `totals` here and in `origins` are the packed sums of their requests.
CREATE TABLE pools (id INTEGER PRIMARY KEY, vendor TEXT, account TEXT, api_key INTEGER, model TEXT,
  totals BLOB);

-- Who a request is charged to. `cost` repeats one of the totals, for SQL to add up.
CREATE TABLE origins (id INTEGER PRIMARY KEY, session TEXT, pool INTEGER, project TEXT, story TEXT, cost INTEGER,
  totals BLOB);
CREATE INDEX origins_by_session ON origins (session);
CREATE INDEX origins_by_story ON origins (story) WHERE story IS NOT NULL;

-- Sums of the ledger for gauges, for each vendor and UTC day.
CREATE TABLE days (id INTEGER PRIMARY KEY, burn BLOB NOT NULL);

-- The newest request of each session's own thread.
CREATE TABLE activity (session TEXT PRIMARY KEY, at INTEGER, context INTEGER, origin INTEGER, log TEXT);

-- A story that a session declared comes before the one in its origins.
CREATE TABLE declared (session TEXT PRIMARY KEY, story TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX declared_by_story ON declared (story);

CREATE TABLE sessions (id TEXT PRIMARY KEY, changed INTEGER, body TEXT NOT NULL) WITHOUT ROWID;

-- What each team's database has of an origin.
CREATE TABLE sent (team INTEGER, origin INTEGER, cost INTEGER, story TEXT, PRIMARY KEY (team, origin)) WITHOUT ROWID;

-- Changes that a team's database has yet to take.
CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, team INTEGER, body TEXT NOT NULL);
