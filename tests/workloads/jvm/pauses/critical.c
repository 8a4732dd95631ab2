// Culprits.compress: stays in a JNI critical region.
#include <jni.h>
#include <unistd.h>

JNIEXPORT void JNICALL Java_workloads_pauses_Culprits_compress(JNIEnv *env, jclass class, jbyteArray data,
                                                               jint ms)
{
    (void)class;
    volatile jbyte *bytes = (*env)->GetPrimitiveArrayCritical(env, data, NULL);
    bytes[0] = 1;
    usleep(ms * 1000);
    (*env)->ReleasePrimitiveArrayCritical(env, data, (void *)bytes, 0);
}
