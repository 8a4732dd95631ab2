package workloads.locks;

import java.lang.reflect.Field;

/** Shows where an object is, to prove that it moved. By reflection, because --release hides Unsafe. */
final class References {
    static long bitsOf(Object object) throws ReflectiveOperationException {
        Object[] slot = {object};
        long offset = (int) unsafe("arrayBaseOffset", Class.class, Object[].class);
        boolean compressed = (int) unsafe("arrayIndexScale", Class.class, Object[].class) == Integer.BYTES;
        return ((Number) get(compressed ? "getInt" : "getLong", slot, offset)).longValue();
    }

    /** Reads a field that its module does not open. */
    static Object read(Object object, Field field) throws ReflectiveOperationException {
        return get("getObject", object, (long) unsafe("objectFieldOffset", Field.class, field));
    }

    private static Object get(String method, Object object, long offset) throws ReflectiveOperationException {
        Object unsafe = theUnsafe();
        return unsafe.getClass().getMethod(method, Object.class, long.class).invoke(unsafe, object, offset);
    }

    private static Object unsafe(String method, Class<?> type, Object argument)
            throws ReflectiveOperationException {
        Object unsafe = theUnsafe();
        return unsafe.getClass().getMethod(method, type).invoke(unsafe, argument);
    }

    private static Object theUnsafe() throws ReflectiveOperationException {
        Field field = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
        field.setAccessible(true);
        return field.get(null);
    }
}
