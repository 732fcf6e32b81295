import json
import sqlite3
from contextlib import closing

import redis


def raw_messages(settings):
    if settings.redis_url:
        with redis.Redis.from_url(settings.redis_url.get_secret_value()) as client:
            return [message for key in client.scan_iter() for message in client.lrange(key, 0, -1)]
    with closing(sqlite3.connect(settings.data_dir / "queue.db")) as connection:
        return [row[0] for row in connection.execute("SELECT data FROM task")]


def test_a_message_is_json_and_not_a_pickle(local):
    local.store.queue.send("some-job")
    (message,) = raw_messages(local.settings)
    assert '["some-job"]' in json.dumps(json.loads(message))
    assert local.store.queue.waiting() == {"some-job"}
