package jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.Base64;
import java.util.Collections;
import java.util.Random;
import java.util.UUID;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Counts records in Flink state, and appends a line for each to a local file: the time in epoch milliseconds, a random
 * id of the task attempt, the count (from 1) and the label, with tabs between. The accumulator {@code seen} counts too.
 * One task counts, whatever the job's parallelism. Each call of main() appends its arguments to {@code <out>.args}, as
 * one line with each of them in base64, followed by a comma.
 *
 * <pre>
 * --out FILE         where the lines go
 * --label TEXT       ends each line
 * --records N        stop after N records; by default, never
 * --rate N           records a second; 100 by default
 * --set K=V,K=V      ask for an environment with these Flink settings
 * --note-options     append the operator's two options for main() to {@code <out>.options}
 * --throw MESSAGE    throw it from main()
 * --throw-setting K  throw the value of the Flink setting K from main()
 * --throw-on-flink V throw from main() on that version of Flink
 * --exit CODE        call System.exit in main()
 * --exit-in-pool N   call System.exit(N) from a thread of the common ForkJoinPool, during main()
 * --crash            crash the JVM in main()
 * --fill-heap        fill the heap in main(), for good
 * --leak-mb N        leak N MiB of classes in each call of main()
 * --fail MESSAGE     fail the task at its first record
 * --fail-on-flink V  the same, on that version of Flink
 * --fail-while FILE  fail the task whenever that local file exists
 * --exhaust FILE     use up memory when that local file asks for it; see Misbehaviour.exhaustIfAsked
 * --hang STAGE       block in main, splits, open, record, snapshot or close
 * --hang-while FILE  only for as long as that local file exists
 * --fail-mb N        pad the message of --fail-while to N MiB
 * --short-source N   add a second source, which ends after N records
 * --idle             read an empty folder beside {@code --out} in place of the numbers
 * --back-pressure    read at full speed into a task that takes 100 ms for each record
 * --uid UID          the counting operator's uid; another one cannot restore its state
 * --no-uid           give the counting operator none
 * --map-first        put a stateless map before it
 * --count-first      put another counting operator before it, which writes nowhere
 * --short-maps N     chain N maps to the short source, in place of one
 * --in-flight TYPE   keep large records of {@code text} or {@code bytes} waiting between two tasks
 * --text-state       declare the count's state as text, which a saved count does not fit
 * --state-mb N       hold N MiB of keyed state
 * </pre>
 */
public class Counter {
    public static void main(String[] args) throws Exception {
        Options options = new Options(args);
        if (options.has("--out")) recordArguments(options.out() + ".args", args);
        if (options.has("--throw")) throw new IllegalStateException(options.text("--throw", ""));
        refuseFlink(options.text("--throw-on-flink", ""));
        Misbehaviour.hangIfAsked(options, "main");
        if (options.has("--exit")) System.exit((int) options.number("--exit", 0));
        if (options.has("--exit-in-pool")) Misbehaviour.exitInPool((int) options.number("--exit-in-pool", 0));
        if (options.has("--crash")) Misbehaviour.crash();
        if (options.has("--fill-heap")) Misbehaviour.fillHeap();
        if (options.has("--exhaust")) Misbehaviour.exhaustOnDemand(options.text("--exhaust", ""));
        if (options.has("--leak-mb")) Misbehaviour.leakClasses(options.number("--leak-mb", 0));

        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment(settingsOf(options));
        if (options.has("--note-options")) noteOptions(env, options.out() + ".options");
        if (options.has("--throw-setting")) {
            String value = GlobalConfiguration.loadConfiguration(".").toMap().get(options.text("--throw-setting", ""));
            throw new IllegalStateException("Cannot log in with " + value);
        }
        DataStream<Long> source = options.has("--idle")
                ? nothing(env, options.out() + ".in")
                : numbers(env, options.number("--records", Long.MAX_VALUE), options.number("--rate", 100), "source");
        if (options.has("--map-first")) source = source.map(n -> n);
        if (options.has("--count-first")) source = source.map(new Count(new Options(new String[0]))).name("count").disableChaining();
        SingleOutputStreamOperator<Long> counts = source.map(new Count(options)).name("count").setParallelism(1);
        if (!options.has("--no-uid")) counts.uid(options.text("--uid", "count"));
        long pieces = options.number("--state-mb", 0);
        if (pieces > 0) counts.keyBy(count -> count % pieces, Types.LONG).map(new Ballast()).uid("ballast");
        if (options.text("--hang", "").equals("splits")) env.createInput(new HangingSplits(options), Types.LONG).map(n -> n);
        if (options.has("--short-source")) {
            DataStream<Long> few = numbers(env, options.number("--short-source", 0), 100, "short");
            for (long maps = options.number("--short-maps", 1); maps > 0; maps--) few = few.map(n -> n);
        }
        if (options.has("--in-flight")) keepInFlight(env.fromSequence(0, Long.MAX_VALUE - 1), options.text("--in-flight", ""));
        if (options.has("--back-pressure")) env.fromSequence(0, Long.MAX_VALUE - 1).rebalance().map(Counter::slowly);
        // No sink, and no open() in Count: Flink 1.18 and 2 have neither in common.
        env.execute("counter");
    }

    private static DataStream<Long> numbers(StreamExecutionEnvironment env, long count, long rate, String name) {
        DataGeneratorSource<Long> source =
                new DataGeneratorSource<>(index -> index, count, RateLimiterStrategy.perSecond(rate), Types.LONG);
        return env.fromSource(source, WatermarkStrategy.noWatermarks(), name).uid(name);
    }

    private static DataStream<Long> nothing(StreamExecutionEnvironment env, String folder) {
        new File(folder).mkdirs();
        FileSource<String> source = FileSource.forRecordStreamFormat(new TextLineInputFormat(), new Path("file://" + folder))
                .monitorContinuously(Duration.ofHours(1))
                .build();
        return env.fromSource(source, WatermarkStrategy.noWatermarks(), "folder").map(Long::valueOf);
    }

    private static void keepInFlight(DataStream<Long> numbers, String type) {
        if (type.equals("text")) numbers.map(n -> StringUtils.repeat("x", 30_000)).rebalance().map(text -> slowly(0L));
        else numbers.map(n -> new byte[30_000]).rebalance().map(bytes -> slowly(0L));
    }

    private static Long slowly(Long record) throws InterruptedException {
        Thread.sleep(100);
        return record;
    }

    private static Configuration settingsOf(Options options) {
        Configuration settings = new Configuration();
        if (!options.has("--set")) return settings;
        for (String pair : options.text("--set", "").split(",")) settings.setString(pair.split("=")[0], pair.split("=")[1]);
        return settings;
    }

    private static void noteOptions(StreamExecutionEnvironment env, String file) throws IOException {
        Configuration settings = (Configuration) env.getConfiguration();
        Lines.append(file, settings.getString("flinkyarn.preflight", "") + " " + settings.getString("flinkyarn.restored", ""));
    }

    private static void refuseFlink(String version) {
        if (version.equals(EnvironmentInformation.getVersion())) throw new IllegalStateException("Not on Flink " + version);
    }

    private static void recordArguments(String file, String[] args) throws IOException {
        StringBuilder line = new StringBuilder();
        for (String arg : args) line.append(Base64.getEncoder().encodeToString(arg.getBytes(UTF_8))).append(',');
        Lines.append(file, line.toString());
    }

    private static final class Count extends RichMapFunction<Long, Long> implements CheckpointedFunction {
        private final Options options;
        private final LongCounter seen = new LongCounter();
        private transient ListState<Long> state;
        private transient String attempt;
        private transient long count;

        Count(Options options) {
            this.options = options;
        }

        @Override
        public void initializeState(FunctionInitializationContext context) throws Exception {
            Misbehaviour.hangIfAsked(options, "open");
            if (options.has("--text-state")) {
                context.getOperatorStateStore().getListState(new ListStateDescriptor<>("count", Types.STRING));
            }
            state = context.getOperatorStateStore().getListState(new ListStateDescriptor<>("count", Types.LONG));
            for (long saved : state.get()) count += saved;
            attempt = UUID.randomUUID().toString().substring(0, 8);
            getRuntimeContext().addAccumulator("seen", seen);
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) throws Exception {
            Misbehaviour.hangIfAsked(options, "snapshot");
            state.update(Collections.singletonList(count));
        }

        @Override
        public void close() throws InterruptedException {
            Misbehaviour.hangIfAsked(options, "close");
        }

        @Override
        public Long map(Long record) throws Exception {
            if (options.has("--fail")) throw new IllegalStateException(options.text("--fail", ""));
            refuseFlink(options.text("--fail-on-flink", ""));
            File poison = new File(options.text("--fail-while", ""));
            if (poison.isFile()) {
                String padding = StringUtils.repeat(" x", (int) options.number("--fail-mb", 0) << 19);
                throw new IllegalStateException("Failing while " + poison + " exists" + padding);
            }
            Misbehaviour.hangIfAsked(options, "record");
            if (options.has("--exhaust")) Misbehaviour.exhaustIfAsked(options.text("--exhaust", ""), "taskmanager");
            count++;
            seen.add(1);
            String label = options.text("--label", "");
            Lines.append(options.out(), System.currentTimeMillis() + "\t" + attempt + "\t" + count + "\t" + label);
            return count;
        }
    }

    /** Keeps one MiB that does not compress for each key. */
    private static final class Ballast extends RichMapFunction<Long, Long> {
        private transient ValueState<byte[]> piece;

        @Override
        public void open(OpenContext context) {
            piece = getRuntimeContext()
                    .getState(new ValueStateDescriptor<>("piece", PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO));
        }

        @Override
        public Long map(Long count) throws IOException {
            if (piece.value() == null) {
                byte[] bytes = new byte[1 << 20];
                new Random(count).nextBytes(bytes);
                piece.update(bytes);
            }
            return count;
        }
    }
}
