ringcheck_layer(LIBRARY checker USES checker/tables properties/smt/runs
                SOURCES certificate.cpp petri_net.cpp proofs.cpp solver_engine.cpp)
