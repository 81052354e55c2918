"""librdkafka's mock cluster, which listens on loopback, and a producer for it."""

import ctypes
import json
import sys

FETCH, LIST_OFFSETS, METADATA = 1, 2, 3
NOT_LEADER, REQUEST_TIMED_OUT, DISCONNECT = 6, 7, -195
BROKERS = 3


class Kafka:
    def __init__(self):
        from confluent_kafka import Producer

        self._lib = lib = ctypes.CDLL(f"{sys.prefix}/lib/librdkafka.so.1")
        for name in ("conf_new", "new", "mock_cluster_new"):
            getattr(lib, f"rd_kafka_{name}").restype = ctypes.c_void_p
        lib.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        conf = ctypes.c_void_p(lib.rd_kafka_conf_new())
        lib.rd_kafka_conf_set(conf, b"log_level", b"0", None, 0)
        self._handle = ctypes.c_void_p(lib.rd_kafka_new(0, conf, None, 0))
        self._cluster = ctypes.c_void_p(lib.rd_kafka_mock_cluster_new(self._handle, BROKERS))
        self.brokers = self.mock("cluster_bootstraps").decode()
        self.producer = Producer(
            {
                "bootstrap.servers": self.brokers,
                "enable.idempotence": True,
                "enable.metrics.push": False,
                "reconnect.backoff.max.ms": 200,
                "log_level": 0,
            }
        )

    def mock(self, function, *args):
        """Calls rd_kafka_mock_<function>."""
        args = [each.encode() if isinstance(each, str) else each for each in args]
        return getattr(self._lib, f"rd_kafka_mock_{function}")(self._cluster, *args)

    def create(self, topic, partitions):
        assert self.mock("topic_create", topic, partitions, BROKERS) == 0

    def fail(self, request, *errors):
        array = (ctypes.c_int * len(errors))(*errors)
        self.mock("push_request_errors_array", request, ctypes.c_size_t(len(errors)), array)

    def send(self, *values, topic="t", **options):
        """A dict goes as JSON."""
        for value in values:
            text = json.dumps(value) if isinstance(value, dict) else value
            self.producer.produce(topic, text, **{"partition": 0} | options)
        assert self.producer.flush(60) == 0

    def close(self):
        self.producer.close()
        self.mock("cluster_destroy")
        self._lib.rd_kafka_destroy(self._handle)
