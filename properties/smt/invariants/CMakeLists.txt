ringcheck_layer(LIBRARY properties USES properties/runs properties/smt/z3
                SOURCES certificate.cpp net_index.cpp  petri_net.cpp proofs.cpp)
