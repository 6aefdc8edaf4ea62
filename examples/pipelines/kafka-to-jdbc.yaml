# Counts the orders of each ten seconds into PostgreSQL. A window that is written again replaces its row.
# The Secret has BROKERS, URL and PASSWORD.
apiVersion: flinkyarn.io/v1beta1
kind: FlinkJob
metadata:
  name: kafka-to-jdbc
spec:
  flinkVersion: "1.20"
  files:
    - {name: kafka.jar, uri: "hdfs:///jobs/flink-sql-connector-kafka-3.2.0-1.19.jar", as: classpath}
    - {name: jdbc.jar, uri: "hdfs:///jobs/flink-connector-jdbc-3.2.0-1.19.jar", as: classpath}
    - {name: postgresql.jar, uri: "hdfs:///jobs/postgresql-42.7.4.jar", as: classpath}
  flinkConfiguration:
    execution.checkpointing.interval: 5s
  job:
    sql:
      variablesFrom:
        - secretRef: {name: kafka-to-jdbc}
      script: |
        CREATE TABLE orders (
          customer STRING, placed BIGINT, note STRING,
          at_time AS TO_TIMESTAMP_LTZ(placed, 0), WATERMARK FOR at_time AS at_time
        ) WITH (
          'connector' = 'kafka', 'properties.bootstrap.servers' = '${BROKERS}', 'topic' = 'orders',
          'format' = 'csv', 'scan.startup.mode' = 'earliest-offset');

        CREATE TABLE totals (first_placed BIGINT, orders BIGINT, PRIMARY KEY (first_placed) NOT ENFORCED) WITH (
          'connector' = 'jdbc', 'url' = '${URL}', 'table-name' = 'totals',
          'username' = 'postgres', 'password' = '${PASSWORD}');

        INSERT INTO totals
        SELECT MIN(placed), COUNT(*) FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(at_time), INTERVAL '10' SECOND))
        WHERE customer <> 'test' GROUP BY window_start, window_end;
