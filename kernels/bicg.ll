; ModuleID = 'bicg.c'
source_filename = "bicg.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @bicg(ptr nocapture noundef readonly %0, ptr nocapture noundef readonly %1, ptr nocapture noundef readonly %2, ptr nocapture noundef %3, ptr nocapture noundef writeonly %4) local_unnamed_addr #0 !dbg !10 {
    #dbg_value(ptr %0, !18, !DIExpression(), !33)
    #dbg_value(ptr %1, !19, !DIExpression(), !33)
    #dbg_value(ptr %2, !20, !DIExpression(), !33)
    #dbg_value(ptr %3, !21, !DIExpression(), !33)
    #dbg_value(ptr %4, !22, !DIExpression(), !33)
    #dbg_value(i32 0, !23, !DIExpression(), !34)
  br label %6, !dbg !35

6:                                                ; preds = %5, %12
  %7 = phi i64 [ 0, %5 ], [ %14, %12 ]
    #dbg_value(i64 %7, !23, !DIExpression(), !34)
  %8 = getelementptr inbounds i32, ptr %2, i64 %7
    #dbg_value(i32 0, !28, !DIExpression(), !36)
    #dbg_value(i32 0, !25, !DIExpression(), !37)
  %9 = mul i64 %7, 96
  %10 = getelementptr i8, ptr %0, i64 %9, !dbg !38
  br label %16, !dbg !38

11:                                               ; preds = %12
  ret void, !dbg !39

12:                                               ; preds = %16
  %13 = getelementptr inbounds i32, ptr %4, i64 %7, !dbg !40
  store i32 %29, ptr %13, align 4, !dbg !41, !tbaa !42
  %14 = add nuw nsw i64 %7, 1, !dbg !46
    #dbg_value(i64 %14, !23, !DIExpression(), !34)
  %15 = icmp eq i64 %14, 20, !dbg !47
  br i1 %15, label %11, label %6, !dbg !35, !llvm.loop !48

16:                                               ; preds = %6, %16
  %17 = phi i64 [ 0, %6 ], [ %30, %16 ]
  %18 = phi i32 [ 0, %6 ], [ %29, %16 ]
    #dbg_value(i64 %17, !28, !DIExpression(), !36)
    #dbg_value(i32 %18, !25, !DIExpression(), !37)
  %19 = getelementptr i32, ptr %10, i64 %17, !dbg !52
  %20 = load i32, ptr %19, align 4, !dbg !52, !tbaa !42
    #dbg_value(i32 %20, !30, !DIExpression(), !53)
  %21 = load i32, ptr %8, align 4, !dbg !54, !tbaa !42
  %22 = mul nsw i32 %21, %20, !dbg !55
  %23 = getelementptr inbounds i32, ptr %3, i64 %17, !dbg !56
  %24 = load i32, ptr %23, align 4, !dbg !57, !tbaa !42
  %25 = add nsw i32 %24, %22, !dbg !57
  store i32 %25, ptr %23, align 4, !dbg !57, !tbaa !42
  %26 = getelementptr inbounds i32, ptr %1, i64 %17, !dbg !58
  %27 = load i32, ptr %26, align 4, !dbg !58, !tbaa !42
  %28 = mul nsw i32 %27, %20, !dbg !59
  %29 = add nsw i32 %28, %18, !dbg !60
    #dbg_value(i32 %29, !25, !DIExpression(), !37)
  %30 = add nuw nsw i64 %17, 1, !dbg !61
    #dbg_value(i64 %30, !28, !DIExpression(), !36)
  %31 = icmp eq i64 %30, 24, !dbg !62
  br i1 %31, label %12, label %16, !dbg !38, !llvm.loop !63
}

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 19.1.7 (3~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "bicg.c", directory: ".", checksumkind: CSK_MD5, checksum: "44fcc85871c85bf863e18e84d2884eb1")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!9 = !{!"Debian clang version 19.1.7 (3~deb12u1)"}
!10 = distinct !DISubprogram(name: "bicg", scope: !1, file: !1, line: 4, type: !11, scopeLine: 4, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !17)
!11 = !DISubroutineType(types: !12)
!12 = !{null, !13, !13, !13, !16, !16}
!13 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !14, size: 64)
!14 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !15)
!15 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!16 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !15, size: 64)
!17 = !{!18, !19, !20, !21, !22, !23, !25, !28, !30}
!18 = !DILocalVariable(name: "a", arg: 1, scope: !10, file: !1, line: 4, type: !13)
!19 = !DILocalVariable(name: "p", arg: 2, scope: !10, file: !1, line: 4, type: !13)
!20 = !DILocalVariable(name: "r", arg: 3, scope: !10, file: !1, line: 4, type: !13)
!21 = !DILocalVariable(name: "s", arg: 4, scope: !10, file: !1, line: 4, type: !16)
!22 = !DILocalVariable(name: "q", arg: 5, scope: !10, file: !1, line: 4, type: !16)
!23 = !DILocalVariable(name: "i", scope: !24, file: !1, line: 5, type: !15)
!24 = distinct !DILexicalBlock(scope: !10, file: !1, line: 5, column: 3)
!25 = !DILocalVariable(name: "sum", scope: !26, file: !1, line: 6, type: !15)
!26 = distinct !DILexicalBlock(scope: !27, file: !1, line: 5, column: 32)
!27 = distinct !DILexicalBlock(scope: !24, file: !1, line: 5, column: 3)
!28 = !DILocalVariable(name: "j", scope: !29, file: !1, line: 7, type: !15)
!29 = distinct !DILexicalBlock(scope: !26, file: !1, line: 7, column: 5)
!30 = !DILocalVariable(name: "entry", scope: !31, file: !1, line: 8, type: !15)
!31 = distinct !DILexicalBlock(scope: !32, file: !1, line: 7, column: 34)
!32 = distinct !DILexicalBlock(scope: !29, file: !1, line: 7, column: 5)
!33 = !DILocation(line: 0, scope: !10)
!34 = !DILocation(line: 0, scope: !24)
!35 = !DILocation(line: 5, column: 3, scope: !24)
!36 = !DILocation(line: 0, scope: !29)
!37 = !DILocation(line: 0, scope: !26)
!38 = !DILocation(line: 7, column: 5, scope: !29)
!39 = !DILocation(line: 14, column: 1, scope: !10)
!40 = !DILocation(line: 12, column: 5, scope: !26)
!41 = !DILocation(line: 12, column: 10, scope: !26)
!42 = !{!43, !43, i64 0}
!43 = !{!"int", !44, i64 0}
!44 = !{!"omnipotent char", !45, i64 0}
!45 = !{!"Simple C/C++ TBAA"}
!46 = !DILocation(line: 5, column: 28, scope: !27)
!47 = !DILocation(line: 5, column: 21, scope: !27)
!48 = distinct !{!48, !35, !49, !50, !51}
!49 = !DILocation(line: 13, column: 3, scope: !24)
!50 = !{!"llvm.loop.mustprogress"}
!51 = !{!"llvm.loop.unroll.disable"}
!52 = !DILocation(line: 8, column: 19, scope: !31)
!53 = !DILocation(line: 0, scope: !31)
!54 = !DILocation(line: 9, column: 15, scope: !31)
!55 = !DILocation(line: 9, column: 20, scope: !31)
!56 = !DILocation(line: 9, column: 7, scope: !31)
!57 = !DILocation(line: 9, column: 12, scope: !31)
!58 = !DILocation(line: 10, column: 22, scope: !31)
!59 = !DILocation(line: 10, column: 20, scope: !31)
!60 = !DILocation(line: 10, column: 11, scope: !31)
!61 = !DILocation(line: 7, column: 30, scope: !32)
!62 = !DILocation(line: 7, column: 23, scope: !32)
!63 = distinct !{!63, !38, !64, !50, !51}
!64 = !DILocation(line: 11, column: 5, scope: !29)
