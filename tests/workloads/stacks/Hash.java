public class Hash {
    static volatile int result;

    static int hashAll(int count) {
        int hash = 0;
        for (int i = 0; i < count; i++) hash = hash * 31 ^ i;
        return hash;
    }

    static void route() {
        result = hashAll(100_000);
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 4000; i++) route();
    }
}
