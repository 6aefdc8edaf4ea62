package kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Both ends of the example's job, with Kafka's own client. Its arguments are the broker, the topic of orders, its number of
 * partitions, and the topic of counts. It makes the topics and prints {@code ready}. Then it sends each line of its input as
 * an order, and prints each count that a {@code read_committed} consumer gets. The line {@code mark} goes to the topic of
 * counts, and so comes back once every transaction that was open there has ended. It ends with its input.
 */
public class Shop {
    public static void main(String[] args) throws Exception {
        String broker = args[0];
        String orders = args[1];
        int partitions = Integer.parseInt(args[2]);
        String counts = args[3];
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", broker))) {
            List<NewTopic> topics = List.of(new NewTopic(orders, partitions, (short) 1), new NewTopic(counts, 1, (short) 1));
            admin.createTopics(topics).all().get();
        }
        Thread judge = new Thread(() -> printCommitted(broker, counts));
        judge.setDaemon(true);
        System.out.println("ready");
        judge.start();

        Map<String, Object> settings = Map.of("bootstrap.servers", broker);
        try (KafkaProducer<String, String> producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
            int sent = 0;
            for (String order = input.readLine(); order != null; order = input.readLine()) {
                if (order.equals("mark")) producer.send(new ProducerRecord<>(counts, order));
                else producer.send(new ProducerRecord<>(orders, sent++ % partitions, null, order));
            }
        }
    }

    private static void printCommitted(String broker, String topic) {
        Map<String, Object> settings =
                Map.of("bootstrap.servers", broker, "isolation.level", "read_committed", "auto.offset.reset", "earliest");
        try (KafkaConsumer<String, String> consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.assign(List.of(new TopicPartition(topic, 0)));
            while (true) consumer.poll(Duration.ofSeconds(1)).forEach(count -> System.out.println(count.value()));
        }
    }
}
