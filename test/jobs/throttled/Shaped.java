package throttled;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.AsyncDataStream;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.async.AsyncFunction;
import org.apache.flink.streaming.api.functions.async.ResultFuture;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.functions.windowing.ProcessWindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/**
 * A job with the load or the fault that its arguments ask for. The first is the file of {@link Arrivals}, and the others are name=number.
 *
 * <ul>
 *   <li>keys: adds a keyed step, which keeps `bytes` for each key, or with `append` for each record. It fails if it has lost a count.
 *   <li>hot: that percentage of the records has one key.
 *   <li>sleep, spin: microseconds for each record, in that step. chained, async and sink put a wait into a step of that kind.
 *   <li>ballast: fills that percentage of the heap, and keeps replacing it.
 *   <li>window: adds a window of so many seconds, which holds `bytes` for each record.
 *   <li>idle: adds a source that is silent after so many records. frozen: timestamps stand still. lopsided: one subtask gives none.
 * </ul>
 */
public class Shaped {
    private static final class Shape extends HashMap<String, Integer> {
        int of(String name) {
            return getOrDefault(name, 0);
        }
    }

    public static void main(String[] args) throws Exception {
        Shape shape = new Shape();
        for (int n = 1; n < args.length; n++) shape.put(args[n].split("=")[0], Integer.parseInt(args[n].split("=")[1]));
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        DataStream<Long> numbers = source(env, args[0], "arrivals");
        if (shape.containsKey("chained")) numbers = numbers.map(n -> pause(n, shape.of("chained"))).name("lookup");
        if (shape.containsKey("window")) numbers = windowed(env, numbers, args[0], shape);
        if (shape.containsKey("keys"))
            numbers = numbers.keyBy(n -> n % 100 < shape.of("hot") ? -1 : n % shape.of("keys"), Types.LONG).map(new Work(shape)).name("work");
        if (shape.containsKey("async"))
            numbers = AsyncDataStream.unorderedWait(numbers.rebalance(), new Call(shape.of("async")), 1, TimeUnit.HOURS, 2).name("call");
        if (shape.containsKey("sink")) numbers = numbers.rebalance().map(n -> pause(n, shape.of("sink"))).name("write");
        numbers.sinkTo(new DiscardingSink<>());
        env.execute("shaped");
    }

    private static DataStream<Long> source(StreamExecutionEnvironment env, String file, String name) {
        return env.fromSource(new Arrivals(file), WatermarkStrategy.noWatermarks(), name).setParallelism(1);
    }

    private static DataStream<Long> windowed(StreamExecutionEnvironment env, DataStream<Long> numbers, String file, Shape shape) {
        WatermarkStrategy<Long> byClock = WatermarkStrategy.<Long>forMonotonousTimestamps()
                .withTimestampAssigner((n, none) -> shape.containsKey("frozen") ? 1_000_000 : System.currentTimeMillis());
        DataStream<Long> timed = shape.containsKey("lopsided")
                ? numbers.global().assignTimestampsAndWatermarks(byClock).setParallelism(2)
                : numbers.assignTimestampsAndWatermarks(byClock);
        if (shape.containsKey("idle"))
            timed = timed.union(source(env, file, "quiet").filter(n -> n < shape.of("idle")).assignTimestampsAndWatermarks(byClock));
        return timed.map(n -> new byte[shape.of("bytes") + 1], PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO)
                .keyBy(record -> 0, Types.INT)
                .window(TumblingEventTimeWindows.of(Duration.ofSeconds(shape.of("window"))))
                .process(new Count());
    }

    private static Long pause(Long number, int micros) {
        if (micros > 0) LockSupport.parkNanos(1000L * micros);
        return number;
    }

    private static final class Count extends ProcessWindowFunction<byte[], Long, Integer, TimeWindow> {
        @Override
        public void process(Integer key, Context context, Iterable<byte[]> records, Collector<Long> out) {
            out.collect(records.spliterator().estimateSize());
        }
    }

    private static final class Call implements AsyncFunction<Long, Long> {
        private final int micros;

        Call(int micros) {
            this.micros = micros;
        }

        @Override
        public void asyncInvoke(Long number, ResultFuture<Long> result) {
            CompletableFuture.runAsync(() -> result.complete(Collections.singleton(pause(number, micros))));
        }
    }

    private static final class Work extends RichMapFunction<Long, Long> {
        private final Shape shape;
        private transient ValueState<Long> seen;
        private transient ListState<byte[]> kept;
        private transient List<Map<Integer, Object>> ballast;

        Work(Shape shape) {
            this.shape = shape;
        }

        @Override
        public void open(OpenContext context) {
            seen = getRuntimeContext().getState(new ValueStateDescriptor<>("seen", Types.LONG));
            kept = getRuntimeContext().getListState(new ListStateDescriptor<>("kept", byte[].class));
            ballast = new ArrayList<>();
            // An entry takes about 6 KiB.
            long entries = Runtime.getRuntime().maxMemory() / 100 * shape.of("ballast") / 6144;
            while (ballast.size() < entries) ballast.add(smallObjects());
        }

        private static Map<Integer, Object> smallObjects() {
            Map<Integer, Object> map = new HashMap<>();
            for (int n = 0; n < 100; n++) map.put(n, new Object());
            return map;
        }

        @Override
        public Long map(Long number) throws Exception {
            long before = seen.value() == null ? 0 : seen.value();
            if (!shape.containsKey("hot") && before != number / shape.of("keys")) throw new IllegalStateException("State was lost");
            seen.update(before + 1);
            byte[] bytes = new byte[shape.of("bytes")];
            new Random(number).nextBytes(bytes);
            if (shape.containsKey("append")) kept.add(bytes);
            else kept.update(Collections.singletonList(bytes));
            if (!ballast.isEmpty()) ballast.set((int) (number * 7919 % ballast.size()), smallObjects());
            long until = System.nanoTime() + 1000L * shape.of("spin");
            while (System.nanoTime() < until) {}
            return pause(number, shape.of("sleep"));
        }
    }
}
