import java.io.File;
import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Properties;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;
import org.apache.flink.metrics.reporter.Scheduled;

/**
 * Adds what sizing needs to Flink's metrics, under Status.JVM.Memory.Heap. It is a reporter that reports nothing, since only
 * those are shown a group of metrics. Sizes are peaks in bytes, and shares are of the last half minute.
 */
public final class Gauges implements MetricReporterFactory, MetricReporter, Scheduled {
    private static final String[] NAMES = {"Live", "Outside", "Children", "Collecting", "Cores"};
    /** The peak of the heap lasts for one to two of these, which is longer than a round of the operator's polls. */
    private static final long SPAN = 15 * 60 * Lease.SECOND;
    private static final long SLOW_PERIOD = 30 * Lease.SECOND;

    private final LiveHeap heap = new LiveHeap();
    private volatile MetricGroup group;
    private boolean isRegistered;
    private long spanAt = Lease.now();
    private long live;
    private long earlierLive;
    private long measuredAt;
    private long collectingMillis;
    private Container container;
    /** In the order of their names. */
    private final double[] values = {0, 0, 0, 0, -1};

    /** Lets Flink's ServiceLoader find this class in the working directory. */
    static void offer() throws IOException {
        File file = new File("META-INF/services/" + MetricReporterFactory.class.getName());
        file.getParentFile().mkdirs();
        if (file.createNewFile()) Files.write(file.toPath(), Gauges.class.getName().getBytes("UTF-8"));
    }

    public MetricReporter createMetricReporter(Properties properties) {
        return this;
    }

    public void open(MetricConfig config) {}

    public void close() {}

    public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup from) {}

    public void notifyOfAddedMetric(Metric metric, String name, MetricGroup to) {
        if (group == null && name.equals("Used") && Arrays.asList(to.getScopeComponents()).contains("Heap")) group = to;
    }

    public void report() {
        long now = Lease.now();
        if (now > spanAt + SPAN) {
            spanAt = now;
            earlierLive = live;
            live = 0;
        }
        live = Math.max(live, heap.measure(Math.max(live, earlierLive)));
        values[0] = Math.max(live, earlierLive);
        if (container == null || now >= measuredAt + SLOW_PERIOD) measureContainer(now);
        if (group == null || isRegistered) return;
        isRegistered = true;
        for (int n = 0; n < NAMES.length; n++) register(n);
    }

    private void register(final int n) {
        group.gauge(NAMES[n], new Gauge() {
            public Object getValue() {
                return Double.valueOf(values[n]);
            }
        });
    }

    /** The cycles of ZGC and Shenandoah run beside the program. */
    private static long pauseMillis() {
        long millis = 0;
        for (Object each : ManagementFactory.getGarbageCollectorMXBeans()) {
            GarbageCollectorMXBean collector = (GarbageCollectorMXBean) each;
            if (!collector.getName().contains("Cycles")) millis += collector.getCollectionTime();
        }
        return millis;
    }

    private void measureContainer(long now) {
        Container before = container;
        long paused = pauseMillis();
        container = new Container(LiveHeap.survivors());
        values[1] = Math.max(values[1], container.outsideHeap);
        values[2] = Math.max(values[2], container.children);
        if (before != null) {
            values[3] = (paused - collectingMillis) / (double) (now - measuredAt);
            values[4] = container.demandSince(before) / (double) (now - measuredAt);
        }
        measuredAt = now;
        collectingMillis = paused;
    }
}
