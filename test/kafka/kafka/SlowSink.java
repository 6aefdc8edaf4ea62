package kafka;

import example.OrderCounts;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.java.utils.ParameterTool;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Writes {@code customer,order,1} for each order exactly once, in transactions that expire after two minutes. The sink's
 * task takes {@code --work-ms} for each record, and can commit only between two records.
 */
public class SlowSink {
    public static void main(String[] args) throws Exception {
        ParameterTool options = ParameterTool.fromArgs(args);
        String topic = options.getRequired("to");
        long millis = options.getLong("work-ms");
        KafkaSink<String> sink = KafkaSink.<String>builder()
                .setBootstrapServers(options.getRequired("brokers"))
                .setRecordSerializer(KafkaRecordSerializationSchema.builder()
                        .setTopic(topic)
                        .setValueSerializationSchema(new SimpleStringSchema())
                        .build())
                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                .setTransactionalIdPrefix(topic)
                .setProperty("transaction.timeout.ms", "120000")
                .build();
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        OrderCounts.readOrders(env, options)
                .map(order -> {
                    Thread.sleep(millis);
                    return order + "1";
                })
                .sinkTo(sink)
                .uid("counts");
        env.execute("slow sink");
    }
}
