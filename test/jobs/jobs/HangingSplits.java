package jobs;

import java.io.IOException;
import org.apache.flink.api.common.io.GenericInputFormat;
import org.apache.flink.core.io.GenericInputSplit;

/** An empty input. The JobManager asks for its splits as it initialises the job, and can be made to hang there. */
final class HangingSplits extends GenericInputFormat<Long> {
    private static final long serialVersionUID = 1;

    private final Options options;

    HangingSplits(Options options) {
        this.options = options;
    }

    @Override
    public GenericInputSplit[] createInputSplits(int count) throws IOException {
        try {
            Misbehaviour.hangIfAsked(options, "splits");
        } catch (InterruptedException interruption) {
            throw new IOException(interruption);
        }
        return super.createInputSplits(count);
    }

    @Override
    public boolean reachedEnd() {
        return true;
    }

    @Override
    public Long nextRecord(Long reuse) {
        return null;
    }
}
