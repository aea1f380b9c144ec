CREATE TABLE IF NOT EXISTS {changes} (id text PRIMARY KEY, taken_at timestamptz NOT NULL DEFAULT now());

CREATE TABLE IF NOT EXISTS {openings} (user_id text NOT NULL, family text NOT NULL, at timestamptz NOT NULL);
CREATE INDEX ON {openings} (user_id, at);

CREATE TABLE IF NOT EXISTS {breakers} (family text PRIMARY KEY, failures bigint NOT NULL, last_failure timestamptz,
  tripped_at timestamptz);

-- One row for each session, story and model of a machine. Money is in micro-dollars.
CREATE TABLE IF NOT EXISTS {costs} (machine text, key bigint, story text, derived_story text, user_id text NOT NULL,
  model text NOT NULL, cost bigint NOT NULL, PRIMARY KEY (machine, key));
CREATE INDEX ON {costs} (story);
CREATE INDEX ON {costs} (derived_story) WHERE derived_story IS NOT NULL;

CREATE TABLE IF NOT EXISTS {holds} (story text NOT NULL, machine text NOT NULL, amount bigint NOT NULL,
  expires_at timestamptz NOT NULL);
CREATE INDEX ON {holds} (story);

CREATE TABLE IF NOT EXISTS {grants} (story text NOT NULL, machine text NOT NULL, amount bigint NOT NULL,
  expires_at timestamptz NOT NULL);
CREATE INDEX ON {grants} (story);

-- Made last, so that it shows that the rest is there.
CREATE TABLE {version} (version integer NOT NULL);
INSERT INTO {version} VALUES (1);
