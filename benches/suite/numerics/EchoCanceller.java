import java.util.Random;

/** Normalised LMS echo canceller on 16-bit audio; size = samples. */
public class EchoCanceller implements Workload {
    static class AdaptiveFilter {
        float[] weights, history;
        int head;
        float mu = 0.2f;

        AdaptiveFilter(int taps) { weights = new float[taps]; history = new float[taps]; }

        float process(float far, float mic) {
            history[head] = far;
            float estimate = 0, energy = 1e-3f;
            for (int k = 0; k < weights.length; k++) {
                float x = history[(head - k + history.length) % history.length];
                estimate += weights[k] * x;
                energy += x * x;
            }
            float error = mic - estimate;
            for (int k = 0; k < weights.length; k++)
                weights[k] += mu * error / energy * history[(head - k + history.length) % history.length];
            head = (head + 1) % history.length;
            return error;
        }
    }

    public long run(int size) {
        Random rnd = new Random(6);
        short[] far = new short[size], out = new short[size];
        for (int i = 0; i < size; i++) far[i] = (short) (rnd.nextInt(20000) - 10000);
        AdaptiveFilter filter = new AdaptiveFilter(240);
        for (int i = 0; i < size; i++) {
            int mic = rnd.nextInt(200) - 100;
            if (i >= 170) mic += far[i - 35] / 2 - far[i - 170] / 5;
            float e = filter.process(far[i] / 32768f, mic / 32768f);
            out[i] = (short) Math.max(-32768, Math.min(32767, Math.round(e * 32768)));
        }
        long h = 0;
        for (short s : out) h = h * 31 + s;
        for (float w : filter.weights) h = h * 31 + Float.floatToIntBits(w);
        return h;
    }
}
