package workloads;

/** Nodes linked in scattered order: marking them is a cache miss each, and workers cannot share it. */
final class Ring {
    private static final class Node {
        Node next;
    }

    private static Node kept;

    static long build(int log2Nodes) {
        Node[] nodes = new Node[1 << log2Nodes];
        for (int i = 0; i < nodes.length; i++) {
            nodes[i] = new Node();
        }
        for (int i = 0; i < nodes.length; i++) {
            // A congruential step of full period visits every node once.
            nodes[i].next = nodes[(i * 1664525 + 1013904223) & (nodes.length - 1)];
        }
        kept = nodes[0];
        return nodes.length;
    }
}
