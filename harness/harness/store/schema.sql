CREATE TABLE meta (format INTEGER NOT NULL);
INSERT INTO meta VALUES (1);

CREATE TABLE runs (
    run VARCHAR PRIMARY KEY,
    task VARCHAR NOT NULL,
    split VARCHAR NOT NULL,
    model VARCHAR NOT NULL,
    benchmark VARCHAR NOT NULL,
    ranked BOOLEAN NOT NULL,
    unranked VARCHAR[] NOT NULL,
    headline VARCHAR NOT NULL,
    examples BIGINT NOT NULL,
    groups BIGINT NOT NULL,
    language VARCHAR NOT NULL,
    task_version INTEGER NOT NULL,
    data VARCHAR NOT NULL,
    scoring JSON NOT NULL,
    settings JSON NOT NULL,
    catalogue JSON,
    identity JSON NOT NULL,
    libraries JSON NOT NULL,
    counts JSON NOT NULL,
    prompt_tokens BIGINT NOT NULL,
    reply_tokens BIGINT NOT NULL,
    model_seconds DOUBLE NOT NULL,
    created TIMESTAMP NOT NULL,
    has_text BOOLEAN NOT NULL
);

CREATE TABLE scores (
    run VARCHAR NOT NULL,
    metric VARCHAR NOT NULL,
    value DOUBLE NOT NULL,
    low DOUBLE,
    high DOUBLE
);

CREATE TABLE examples (
    run VARCHAR NOT NULL,
    id VARCHAR NOT NULL,
    group_id VARCHAR NOT NULL,
    input JSON NOT NULL,
    gold JSON NOT NULL,
    output JSON NOT NULL,
    details JSON NOT NULL,
    tallies JSON NOT NULL,
    counts JSON NOT NULL,
    requests STRUCT(stage VARCHAR, prompt VARCHAR, reply VARCHAR, log_probability DOUBLE)[] NOT NULL
);
